version: 1
projects:
  acme-prod:
    number: "123456789012"
    pools:
      machines:
        providers:
          aws-prod:
            aws:
              account_id: "111122223333"
            attribute_mapping:
              google.subject: assertion.arn
              attribute.aws_account: assertion.account
              attribute.aws_role: assertion.arn.extract('assumed-role/{role}/')
              attribute.aws_ec2_instance: assertion.arn.extract('assumed-role/{role_and_session}').extract('/{session}')
            # Otherwise a user whose path is /assumed-role/reporter/ would pass for the role.
            attribute_condition: assertion.arn.startsWith('arn:aws:sts::111122223333:assumed-role/')
service_accounts:
  reader@acme-prod.iam.gserviceaccount.com:
    bindings:
      - role: roles/iam.workloadIdentityUser
        members:
          - principalSet://iam.googleapis.com/projects/123456789012/locations/global/workloadIdentityPools/machines/attribute.aws_role/reporter
