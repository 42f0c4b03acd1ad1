version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      terraform:
        providers:
          runs:
            terraform_run: {}
            attribute_mapping:
              google.subject: assertion.terraform_workspace_id + ':' + assertion.terraform_run_phase
            attribute_condition: assertion.terraform_workspace_id == 'ws-acmenetwork'
service_accounts:
  planner@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principal://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/terraform/subject/ws-acmenetwork:plan
  deployer@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principal://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/terraform/subject/ws-acmenetwork:apply
