reporter_sources += files('add.c', 'apart.c', 'attach.c', 'claim.c', 'detach.c', 'images.c',
                          'new_dump.c', 'warnings.c')
if cpu == 'x86_64'
  reporter_sources += files('code.c', 'grace.c', 'libc.c', 'load.c', 'plan.c', 'reach.c',
                            'refusals.c', 'steps.c', 'visit.c')
else
  reporter_sources += files('unsupported.c')
endif
