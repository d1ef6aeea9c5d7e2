# What a study of DARTS varies. ranges.yml explains the format.
lr: {_type: loguniform, _value: [0.0001, 0.01]}
head_dropout: {_type: uniform, _value: [0.0, 0.6]}
darts_lr: {_type: loguniform, _value: [0.0003, 0.03]}
