# The default operator space for graphs that are not molecules. molecules.yml explains the keys.
depth: 3
width: 32
candidates: [gcn, gat, gin, sage, graphconv, mlp]
readout: [max]
readout_layers: all
virtual_node: false
norm: batch
residual: false
dropout: 0.0
degrees: 5
head_width: 64
head_dropout: 0.3
