# One lab server. First: deploy/make-secrets deploy/secrets HOST
name: gardenpath

x-confined: &confined
  read_only: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-service: &service
  <<: *confined
  env_file: secrets/store.env
  environment:
    AWS_ENDPOINT_URL: http://minio:9000
    GARDENPATH_STORE: s3://gardenpath
    GARDENPATH_TOKENS: /run/secrets/tokens
    GARDENPATH_ENDPOINT: http://proxy:8080
    GARDENPATH_MODELS: ${GARDENPATH_MODELS:-openai-community/gpt2}
  secrets: [tokens]
  volumes: [/tmp]  # On disk, since corpora and models pass through it.
  init: true
  stop_grace_period: 2m
  depends_on: [minio]

services:
  proxy:
    <<: *confined
    build: {context: .., dockerfile: deploy/Dockerfile, target: proxy}
    environment: {DOMAIN: ""}
    ports: ["8443:8443"]
    secrets: [{source: certificate, target: /etc/gardenpath/tls/proxy.pem}]
  gardenpath-trainer:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: trainer}
  gardenpath-scorer:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: scorer}
  gardenpath-priming:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: priming}
  gardenpath-stats:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: stats}
  minio:
    <<: *confined
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-04-22T22-12-26Z}
    entrypoint: [sh, -c, mkdir -p /data/gardenpath && exec minio server /data --certs-dir /tmp/certs]
    env_file: secrets/minio.env
    environment: {MINIO_UPDATE: "off", MINIO_BROWSER: "off"}
    tmpfs: [/tmp]
    volumes: [store:/data]

secrets:
  tokens: {file: secrets/tokens}
  certificate: {file: secrets/proxy.pem}

volumes:
  store:
