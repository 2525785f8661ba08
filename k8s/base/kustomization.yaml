resources: [workloads.yaml, services.yaml, storage.yaml, rbac.yaml, availability.yaml, network.yaml]

labels:
  - pairs: {app.kubernetes.io/name: gardenpath}
    includeTemplates: true

configMapGenerator:
  - name: gardenpath
    literals:
      - AWS_ENDPOINT_URL=http://gardenpath-minio:9000
      - GARDENPATH_STORE=s3://gardenpath
      # The pretrained models that users may load.
      - GARDENPATH_MODELS=openai-community/gpt2,EleutherAI/pythia-70m,HuggingFaceTB/SmolLM2-135M
      # Where detached studies reach the services.
      - GARDENPATH_ENDPOINT=http://gardenpath:8080
