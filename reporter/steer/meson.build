reporter_sources += files('candidates.c', 'functions.c', 'processes.c', 'settings.c')
