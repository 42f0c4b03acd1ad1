on:
  push:
    branches: [main]

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: projects/123456789012/locations/global/workloadIdentityPools/pipelines/providers/github
          service_account: deployer@acme-prod.iam.gserviceaccount.com
      - run: gcloud run deploy web --source . --region europe-west1
