# The university's S3 in place of MinIO. Set the two values below, and put the keys in the secret gardenpath-store.
resources: [../../base]

configMapGenerator:
  - name: gardenpath
    behavior: merge
    literals:
      - AWS_ENDPOINT_URL=https://s3.example.edu
      - GARDENPATH_STORE=s3://bucket/gardenpath

patches:
  - target: {labelSelector: gardenpath/part=minio}
    patch: "{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}"
