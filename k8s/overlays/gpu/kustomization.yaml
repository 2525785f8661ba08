# Training and priming on GPU nodes. Build the images with VARIANT=cuda.
resources: [../../base]
# components: [../../components/kueue]

replicas:
  - {name: gardenpath-priming, count: 1}

patches:
  - path: sweep.yaml
  # To give the scorer a GPU too, make this name `gardenpath-(priming|scorer)`.
  - target: {kind: Deployment, name: gardenpath-priming}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: GARDENPATH_REQUIRE_GPU, value: "1"}}
      - {op: add, path: /spec/template/spec/tolerations, value: [{key: nvidia.com/gpu, operator: Exists}]}
      # A rolling update would wait for a second GPU.
      - {op: add, path: /spec/strategy, value: {type: Recreate}}
