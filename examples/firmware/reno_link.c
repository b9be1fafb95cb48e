#include "reno_link.h"

#include <math.h>
#include <string.h>

enum { STATE = 1, COMMAND = 2 };
enum { SEQUENCE_AT = 1, TIME_AT = 3, SPAN_AT = 7, VALUES_AT = 11, CRC_BYTES = 4 };
#define NO_COMMAND UINT32_MAX

static uint32_t crc32_of(const uint8_t *bytes, size_t length) {
  uint32_t crc = UINT32_MAX;
  while (length--) {
    crc ^= *bytes++;
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320UL : 0);
  }
  return ~crc;
}

static uint32_t word_at(const uint8_t *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

/* COBS: each run of non-zero bytes is led by its length plus one. Returns the frame's length. */
static size_t stuff(const uint8_t *packet, size_t length, uint8_t *frame) {
  size_t lead = 1, end = 2;
  frame[0] = 0;
  for (size_t i = 0; i < length; i++) {
    if (packet[i]) frame[end++] = packet[i];
    if (!packet[i] || (end - lead == 255 && i + 1 < length)) {
      frame[lead] = (uint8_t)(end - lead);
      lead = end++;
    }
  }
  frame[lead] = (uint8_t)(end - lead);
  frame[end] = 0;
  return end + 1;
}

/* Undoes COBS in place. Returns the packet's length, or 0 if a run overshoots the end. */
static size_t unstuff(uint8_t *bytes, size_t length) {
  size_t from = 0, to = 0;
  while (from < length) {
    size_t run = bytes[from++] - 1u;
    if (run > length - from) return 0;
    memmove(bytes + to, bytes + from, run);
    from += run;
    to += run;
    if (run < 254 && from < length) bytes[to++] = 0;
  }
  return to;
}

static uint32_t command_age(reno_link *link, uint32_t now) {
  uint32_t age = now - link->command_time; /* Unsigned, so it holds across the wrap-around. */
  if (age > link->command_lifetime) link->has_command = 0;
  return link->has_command ? age : NO_COMMAND;
}

static void take_packet(reno_link *link, const uint8_t *packet, size_t length, uint32_t now) {
  size_t body = VALUES_AT + sizeof(float) * link->motors;
  if (link->motors > RENO_MAX_VALUES || length != body + CRC_BYTES) return;
  if (packet[0] != COMMAND || word_at(packet + body) != crc32_of(packet, body)) return;

  /* A command's life runs from the state that it answers, so a late one cannot act. */
  uint32_t time = word_at(packet + TIME_AT), lifetime = word_at(packet + SPAN_AT);
  uint32_t age = now - time;
  if (age > lifetime || age > command_age(link, now)) return;

  float values[RENO_MAX_VALUES];
  memcpy(values, packet + VALUES_AT, body - VALUES_AT);
  for (size_t i = 0; i < link->motors; i++)
    if (!isfinite(values[i])) return;
  memcpy(link->command, values, body - VALUES_AT);
  link->command_time = time;
  link->command_lifetime = lifetime;
  link->has_command = 1;
}

void reno_receive(reno_link *link, uint8_t byte, uint32_t now) {
  if (byte) {
    /* A piece that fills the buffer is longer than any command, and is refused when it ends. */
    if (link->length < sizeof link->received) link->received[link->length++] = byte;
    return;
  }
  take_packet(link, link->received, unstuff(link->received, link->length), now);
  link->length = 0;
}

const float *reno_command(reno_link *link, uint32_t now) {
  return command_age(link, now) == NO_COMMAND ? NULL : link->command;
}

size_t reno_state(reno_link *link, uint32_t now, const float *values, size_t count, uint8_t *frame) {
  if (count > RENO_MAX_VALUES) return 0;
  uint8_t packet[RENO_MAX_FRAME] = {STATE};
  uint32_t age = command_age(link, now);
  size_t body = VALUES_AT + sizeof(float) * count;
  memcpy(packet + SEQUENCE_AT, &link->sequence, sizeof link->sequence);
  memcpy(packet + TIME_AT, &now, sizeof now);
  memcpy(packet + SPAN_AT, &age, sizeof age);
  memcpy(packet + VALUES_AT, values, body - VALUES_AT);
  uint32_t crc = crc32_of(packet, body);
  memcpy(packet + body, &crc, sizeof crc);
  link->sequence++;
  return stuff(packet, body + CRC_BYTES, frame);
}
