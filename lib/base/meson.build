core_sources += files('guarded_open.c', 'text.c')
embed = find_program('embed.sh')
