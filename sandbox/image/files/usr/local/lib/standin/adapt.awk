# Rewrites slurm.conf or slurmdbd.conf for pods that have no cgroup of their own. docs/sandbox.md has the list.

function without(list, unwanted,    count, words, i, kept) {
  count = split(list, words, ",")
  for (i = 1; i <= count; i++) if (tolower(words[i]) !~ unwanted) kept = kept "," words[i]
  return kept
}

{
  key = tolower($1); sub(/=.*/, "", key)
  value = $1; sub(/^[^=]*=/, "", value)
}
key ~ /^(authtype|credtype|authinfo|authalttypes|authaltparameters)$/ { next }
key ~ /^(proctracktype|taskplugin|taskpluginparam|jobcontainertype|namespacetype|metricstype|treewidth)$/ { next }
key ~ /^(slurmctld|slurmd|slurmsched)?(logfile|pidfile)$/ || key ~ /^(slurmdspooldir|slurmuser|dbdhost)$/ { next }
key == "jobacctgathertype" { sub(/cgroup/, "linux") }
key == "prologflags" { print "PrologFlags=Alloc" without(value, "^(alloc|contain|x11|runinjob)$"); next }
key == "slurmctldparameters" { controller = without(value, "^(enable_configless|enable_stepmgr)$"); next }
key == "slurmdparameters" { worker = without(value, "^config_overrides$"); next }
key == "maxnodecount" { counted = 1 }
{ print }

END {
  print "SlurmUser=slurm\nAuthType=auth/slurm\nAuthInfo=use_client_ids"
  if (jwt) print "AuthAltTypes=auth/jwt\nAuthAltParameters=jwt_key=/etc/slurm/jwt.key"
  if (file == "slurmdbd.conf") {
    print "DbdHost=localhost\nPidFile=/run/slurmdbd/pid"
    exit
  }
  print "CredType=cred/slurm\nProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nTreeWidth=65533"
  print "SlurmctldPidFile=/run/slurmctld/pid\nSlurmdSpoolDir=/var/spool/slurmd"
  print "SlurmctldParameters=enable_configless" controller
  print "SlurmdParameters=config_overrides" worker
  if (!counted) print "MaxNodeCount=1024"
}
