apiVersion: batch/v1
kind: CronJob
metadata: {name: gardenpath-sweep}
spec:
  jobTemplate:
    metadata:
      # One small network cannot fill a GPU, so six share it.
      annotations: {gardenpath/runs-per-pod: "6"}
    spec:
      parallelism: 4
      template:
        spec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
            - name: main
              resources: {limits: {nvidia.com/gpu: 1, memory: 16Gi}}
