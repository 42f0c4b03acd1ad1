# Workflows on the main branch of one repository may act as the deployer. Nobody else may.
version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      pipelines:
        providers:
          github:
            oidc:
              issuer_uri: https://token.actions.githubusercontent.com
            attribute_mapping:
              google.subject: assertion.sub
              attribute.repository_id: assertion.repository_id
            attribute_condition: assertion.repository_owner_id == '1000001' && assertion.ref == 'refs/heads/main'
service_accounts:
  deployer@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/pipelines/attribute.repository_id/2000002
