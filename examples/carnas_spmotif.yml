# CARNAS on SPMotif. Each trial is one search; Optuna proposes t, mu, theta1 and theta2, the paper's first.
#   carnas experiment examples/carnas_spmotif.yml        # on loopback; waits, then scores the winner
#   nnictl create --config examples/carnas_spmotif.yml   # NNI's page is open to your network, with no login
experimentName: carnas_spmotif
searchSpaceFile: ../search_spaces/ranges.yml
maxTrialNumber: 20
trialConcurrency: 1

# The tuner writes trial.sh, which starts a trial with the Python that runs NNI, whatever is on PATH.
trialCommand: sh "$NNI_OUTPUT_DIR/../../../../trial.sh"

tuner:
  className: carnas_nni.tuning.tuner.OptunaTuner
  codeDirectory: .
  classArgs:
    data: spmotif-0.9
    settings: {method: carnas}
assessor:
  className: carnas_nni.tuning.tuner.OptunaAssessor
  codeDirectory: .

trainingService:
  platform: local
