# CARNAS on SIDER, with trials on other machines over SSH. Fill in the hosts, then:
#   nnictl create --config examples/carnas_remote.yml
# NNI's config loader accepts this file. It has not been run against real hosts: see docs/clusters.md.
experimentName: carnas_remote
searchSpaceFile: ../search_spaces/ranges.yml
maxTrialNumber: 20
trialConcurrency: 2
nniManagerIp: 192.0.2.1                   # this machine, as the others see it

trialCommand: python -m carnas_nni.tuning.trial

tuner:
  className: carnas_nni.tuning.tuner.OptunaTuner
  codeDirectory: .
  classArgs:
    data: ogbg-molsider
    settings: {method: carnas}
assessor:
  className: carnas_nni.tuning.tuner.OptunaAssessor
  codeDirectory: .

trainingService:
  platform: remote
  machineList:
    - host: 192.0.2.11
      user: you
      sshKeyFile: ~/.ssh/id_rsa
      pythonPath: /home/you/carnas-nni/.venv/bin   # an environment with carnas-nni installed
    - host: 192.0.2.12
      user: you
      sshKeyFile: ~/.ssh/id_rsa
      pythonPath: /home/you/carnas-nni/.venv/bin
