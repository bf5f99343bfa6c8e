# Set two CI/CD variables: BENCHLAB_URL, the address of benchlab's repository, and GITLAB_TOKEN, a
# project access token with the scope api. Limit the token to the environment benchlab-comment, so
# that the job which runs the benchmarks does not get it.
.benchlab:
  image: python:3.12
  rules:
    - if: $CI_MERGE_REQUEST_ID
  interruptible: true

benchmarks:
  extends: .benchlab
  variables:
    GIT_DEPTH: 0  # The base, and the commits whose trailers accept a slowdown.
  before_script:
{% if packages %}
    - apt-get update && apt-get install -y << packages >>
{% endif %}
{% for line in installs %}
    - << line >>
{% endfor %}
    - pip install "git+$BENCHLAB_URL"
  script:
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - benchlab bench.diff "$base" HEAD --explain --out benchlab-run
  after_script:
    - benchlab results.export benchlab-run --out benchlab-run/junit.xml results.report benchlab-run
    - echo "$CI_JOB_URL/artifacts/file/benchlab-run/report.html" >benchlab-run/link
  artifacts:
    when: always
    paths: [benchlab-run]
    exclude: [benchlab-run/work/**/*, benchlab-run/duet/**/*]  # Files there are not masked.
    reports: {junit: benchlab-run/junit.xml}

benchmarks-comment:
  extends: .benchlab
  needs: [benchmarks]
  rules:
    - if: $CI_MERGE_REQUEST_ID
      when: always
  allow_failure: true
  environment: {name: benchlab-comment, action: access}
  variables:
    GIT_STRATEGY: none
  script:
    - pip install "git+$BENCHLAB_URL"
    - benchlab results.comment benchlab-run --link "$(cat benchlab-run/link)"
