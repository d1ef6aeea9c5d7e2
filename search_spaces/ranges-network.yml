# What a study of a fixed network, of GRACES or of random search varies. ranges.yml explains the format.
lr: {_type: loguniform, _value: [0.0001, 0.01]}
head_dropout: {_type: uniform, _value: [0.0, 0.6]}
weight_decay: {_type: choice, _value: [0.0, 0.001, 0.01, 0.1]}
