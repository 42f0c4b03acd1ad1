version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      github:
        providers:
          actions:
            oidc:
              issuer_uri: https://token.actions.githubusercontent.com
            attribute_mapping:
              google.subject: assertion.repository_id + ':' + assertion.run_id
              attribute.repository_and_ref: assertion.repository_id + ':' + assertion.ref
            attribute_condition: assertion.repository_owner_id == '1000001'
      terraform:
        providers:
          workspaces:
            oidc:
              issuer_uri: https://app.terraform.io
            attribute_mapping:
              google.subject: assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase
            attribute_condition: assertion.terraform_organization_id == 'org-AcmeAcmeAcmeAcme'
service_accounts:
  deployer@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/github/attribute.repository_and_ref/2000002:refs/heads/main
          - principal://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/terraform/subject/ws-NetworkNetwork00:apply
