# What a study of the forest varies. ranges.yml explains the format.
trees: {_type: quniform, _value: [100, 2000, 50]}
