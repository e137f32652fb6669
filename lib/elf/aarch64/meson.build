# Only the few instructions that depend on their own address matter, so no disassembler is needed.
instruction_sources = files('decode.c', 'effects.c', 'encode.c')
instruction_deps = []
