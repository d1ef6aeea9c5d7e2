# DARTS on SIDER. Each trial searches, then retrains its architecture; Optuna proposes the rates and dropout.
#   carnas experiment examples/darts_molsider.yml        # on loopback; waits, then scores the winner
#   nnictl create --config examples/darts_molsider.yml   # NNI's page is open to your network, with no login
experimentName: darts_molsider
searchSpaceFile: ../search_spaces/ranges-darts.yml
maxTrialNumber: 20
trialConcurrency: 1

# The tuner writes trial.sh, which starts a trial with the Python that runs NNI, whatever is on PATH.
trialCommand: sh "$NNI_OUTPUT_DIR/../../../../trial.sh"

tuner:
  className: carnas_nni.tuning.tuner.OptunaTuner
  codeDirectory: .
  classArgs:
    data: ogbg-molsider
    settings: {method: darts}
assessor:
  className: carnas_nni.tuning.tuner.OptunaAssessor
  codeDirectory: .

trainingService:
  platform: local
