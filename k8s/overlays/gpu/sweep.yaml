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
              # With too old a driver, a pod would hold its GPU for days while it trains on the processor.
              env: [{name: GARDENPATH_REQUIRE_GPU, value: "1"}]
              resources: {limits: {nvidia.com/gpu: 1, memory: 16Gi}}
