data: cohort
output: run
models: [brainmoe_plus, svm]
repeats: 1
folds: 2
epochs: 1
width: 2
resamples: 100
workers: 1
precision: float32
