reporter_sources += files('procfs.c')
if cpu == 'x86_64'
  reporter_sources += files('lenders.c', 'loan.c', 'objects.c', 'places.c',  'safe_point.c',
                            'signal_frame.c', 'standstill.c', 'target.c', 'tracee.c', 'transfers.c')
endif
