# federant test federant.yaml tests.yaml
version: 1
defaults:
  service_account: deployer@acme-prod.iam.gserviceaccount.com
  as: github:push
  set:
    repository: acme/octo-app
    repository_id: 2000002
    repository_owner_id: 1000001
tests:
  - name: a push to main deploys
    expect: allowed

  - name: other branches do not
    set: { branch: feature }
    expect: refused
    stage: condition

  - name: pull requests do not
    as: github:pull-request
    expect: refused
    stage: condition

  - name: our other repositories do not
    set: { repository: acme/octo-docs }
    expect: refused
    stage: binding

  - name: a fork does not
    set: { repository: stranger/octo-app }
    expect: refused
    stage: condition

  - name: the pipeline cannot sign as the account
    for: sign-blob
    expect: refused
