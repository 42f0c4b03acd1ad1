- id: federant-check
  name: federant check
  description: Find what lets strangers into Google Cloud, and what cannot work. Needs `federant` on the PATH.
  entry: federant check
  language: system
  files: (\.(tf|tofu|tfvars)(\.json)?|(^|/)federant\.ya?ml|^\.github/workflows/.*|^\.gitlab-ci\.yml)$
  pass_filenames: false
