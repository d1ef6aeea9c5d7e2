# What a study of CARNAS varies, in NNI's search-space format. The ranges hold the paper's four settings.
# Copy this file to change a range or to add any other setting:
#   lr:    {_type: loguniform, _value: [0.0003, 0.01]}
#   depth: {_type: randint, _value: [2, 5]}           # 2, 3 or 4
#   cpred: {_type: quniform, _value: [0, 2, 0.5]}     # in steps of 0.5
#   norm:  {_type: choice, _value: [layer, batch]}
t: {_type: uniform, _value: [0.1, 0.9]}               # share of edges in the causal subgraph
mu: {_type: uniform, _value: [0.1, 0.9]}              # strength of an intervention
theta1: {_type: uniform, _value: [0.1, 1.0]}          # weight of L_arch
theta2: {_type: loguniform, _value: [0.001, 0.05]}    # weight of L_op
