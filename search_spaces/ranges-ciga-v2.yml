# What a study of CIGA v2 varies. ranges.yml explains the format.
lr: {_type: loguniform, _value: [0.0001, 0.01]}
ratio: {_type: uniform, _value: [0.1, 0.9]}
ciga_alpha: {_type: loguniform, _value: [0.5, 32]}
ciga_beta: {_type: loguniform, _value: [0.5, 32]}
