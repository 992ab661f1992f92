---
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core==2.19.15
  ansible_runner:
    package_pip: ansible-runner==2.4.3
  galaxy:
    collections:
      - {name: collection/slipway-slurm-0.2.0.tar.gz, type: file}
  system:
    - gzip [platform:rpm]
    - tar [platform:rpm]
additional_build_files:
  # What `ansible-galaxy collection build` makes.
  - {src: slipway-slurm-0.2.0.tar.gz, dest: collection}
additional_build_steps:
  append_final:
    - ARG HELM_VERSION=3.19.0
    - ARG HELM_SHA256_AMD64=a7f81ce08007091b86d8bd696eb4d86b8d0f2e1b9f6c714be62f82f96a594496
    - ARG HELM_SHA256_ARM64=440cf7add0aee27ebc93fada965523c1dc2e0ab340d4348da2215737fc0d76ad
    - >-
      RUN case $(uname -m) in aarch64) arch=arm64 sum=$HELM_SHA256_ARM64;; *) arch=amd64 sum=$HELM_SHA256_AMD64;; esac
      && curl --fail --silent --show-error --location --output helm.tgz
      "https://get.helm.sh/helm-v$HELM_VERSION-linux-$arch.tar.gz"
      && echo "$sum  helm.tgz" | sha256sum --check
      && tar --extract --gzip --file helm.tgz --no-same-owner --directory /usr/local/bin --strip-components 1
      "linux-$arch/helm"
      && rm helm.tgz
    # A job cannot write there, and would compile the collection again for every run.
    - RUN $PYCMD -m compileall -q /usr/share/ansible/collections/ansible_collections/slipway
