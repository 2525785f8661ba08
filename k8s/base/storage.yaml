apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gardenpath-minio, labels: {gardenpath/part: minio}}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}
