- id: federant-check
  name: federant check
  description: Find what lets strangers into Google Cloud, and what cannot work. Needs `federant` on the PATH.
  entry: federant check
  args: [.]
  language: system
  files: (\.tf|\.tf\.json|\.tfvars|\.tfvars\.json|(^|/)federant\.ya?ml)$
  pass_filenames: false
