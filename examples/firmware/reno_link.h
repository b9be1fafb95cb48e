/* The device's side of the reno_ros serial protocol, in C99 with no heap and no system calls.
 * It assumes a little-endian processor with 32-bit floats, as AVR, ARM, ESP32 and RISC-V are. */
#ifndef RENO_LINK_H
#define RENO_LINK_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most values in a frame. The protocol allows 96; fewer save memory. */
#ifndef RENO_MAX_VALUES
#define RENO_MAX_VALUES 24
#endif
#define RENO_MAX_FRAME (19 + 4 * RENO_MAX_VALUES)

/* Start from all zeros, and set `motors`. */
typedef struct {
  size_t motors;
  uint8_t received[RENO_MAX_FRAME];
  size_t length;
  uint16_t sequence;
  int has_command;
  uint32_t command_time, command_lifetime;
  float command[RENO_MAX_VALUES];
} reno_link;

/* Take one received byte. `now` is the device's time in microseconds. */
void reno_receive(reno_link *link, uint8_t byte, uint32_t now);

/* Return the efforts to apply, or NULL when the device must run its own safe behaviour. */
const float *reno_command(reno_link *link, uint32_t now);

/* Write a state frame of at most RENO_MAX_FRAME bytes, and return its length. */
size_t reno_state(reno_link *link, uint32_t now, const float *values, size_t count, uint8_t *frame);

#ifdef __cplusplus
}
#endif
#endif
