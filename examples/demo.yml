# A short experiment on generated graphs, with nothing to download. It is what `make demo` runs.
#   carnas experiment examples/demo.yml        # on loopback; waits, then scores the winner
#   nnictl create --config examples/demo.yml   # NNI's page is open to your network, with no login
experimentName: demo
searchSpaceFile: ../search_spaces/ranges.yml
maxTrialNumber: 4
trialConcurrency: 2
experimentWorkingDirectory: ../runs/nni

# The tuner writes trial.sh, which starts a trial with the Python that runs NNI, whatever is on PATH.
trialCommand: OMP_NUM_THREADS=1 sh "$NNI_OUTPUT_DIR/../../../../trial.sh"

tuner:
  className: carnas_nni.tuning.tuner.OptunaTuner
  codeDirectory: .
  classArgs:
    data: spmotif-0.9
    settings: {spmotif_scale: 0.5, epochs: 4, t: 0.25}  # t has a range too, so this is the first trial's
assessor:
  className: carnas_nni.tuning.tuner.OptunaAssessor
  codeDirectory: .

trainingService:
  platform: local
