/*
 * Writing the two kinds of Protocol Buffers field that pprof needs. All zeros is an empty message.
 */
#pragma once

#include "common/memory.h"

#include <stdint.h>

typedef MP_VECTOR(uint8_t) mp_protobuf;

void mp_protobuf_number(mp_protobuf *message, unsigned field, uint64_t number);
void mp_protobuf_bytes(mp_protobuf *message, unsigned field, const void *bytes, size_t size);
/* Adds `inner` as a field, and frees it. */
void mp_protobuf_nest(mp_protobuf *message, unsigned field, mp_protobuf inner);
