# Users and SSH for the standin script.

start_identity() {
  [ $UID = 0 ] || return 0
  [ ! -e $FILES/sudoers ] || install -m 440 $FILES/sudoers /etc/sudoers.d/standin
  if [ -e $FILES/sssd.conf ]; then
    install -m 600 $FILES/sssd.conf /etc/sssd/sssd.conf
    # As in the originals, a pod whose SSSD has failed is ready all the same.
    sssd --interactive --logger=stderr &
  fi
}

prepare_sshd() {
  local key
  for key in "$FILES"/ssh_host_*; do install -m 600 "$key" /etc/ssh/; done
  compgen -G '/etc/ssh/ssh_host_*_key' >/dev/null || ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
  [ ! -e $FILES/sshd_config ] || install -m 600 $FILES/sshd_config /etc/ssh/sshd_config
  [ ! -e $FILES/authorized_keys ] || install -D -m 600 $FILES/authorized_keys /root/.ssh/authorized_keys
  # Slinky's login image looks for no keys in a directory unless its sshd_config says so.
  [ -e $FILES/sshd_config ] ||
    printf 'AuthorizedKeysCommand /usr/local/bin/standin-ssh-keys %%u\nAuthorizedKeysCommandUser root\n' \
      >/etc/ssh/sshd_config.d/standin.conf
  echo 'session optional pam_mkhomedir.so' >>/etc/pam.d/sshd
  # A container may not set its login uid.
  sed -i /pam_loginuid/d /etc/pam.d/sshd
  mkdir -p /run/sshd
}
