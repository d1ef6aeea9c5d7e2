# What a study of GSAT varies. ranges.yml explains the format.
lr: {_type: loguniform, _value: [0.0001, 0.01]}
head_dropout: {_type: uniform, _value: [0.0, 0.6]}
gsat_ratio: {_type: uniform, _value: [0.3, 0.9]}
