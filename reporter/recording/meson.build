reporter_sources += files('conclusion.c', 'options.c')
