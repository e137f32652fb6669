instruction_sources = files('decode.c', 'effects.c', 'encode.c', 'scan.c')
instruction_deps = [cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]
