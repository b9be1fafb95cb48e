/* A board for a POSIX host: the wire is stdin and stdout, and the joint a mass on a spring. */
#define _POSIX_C_SOURCE 200809L
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "board.h"

#define PERIOD_US 5000
#define STIFFNESS 40.0f

static float joint_position, joint_velocity;

uint32_t board_wait_for_tick(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t micros = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
  long wait = PERIOD_US - (long)(micros % PERIOD_US);
  nanosleep(&(struct timespec){.tv_nsec = 1000 * wait}, NULL);
  return (uint32_t)(micros + (uint64_t)wait);
}

int board_read(void) {
  uint8_t byte;
  if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0) return -1;
  if (read(STDIN_FILENO, &byte, 1) != 1) exit(0);
  return byte;
}

void board_write(const uint8_t *bytes, size_t length) {
  if (write(STDOUT_FILENO, bytes, length) < 0) exit(0);
}

void board_sense(float *position, float *velocity) {
  *position = joint_position;
  *velocity = joint_velocity;
}

void board_drive(float effort) {
  joint_velocity += PERIOD_US * 1e-6f * (effort - STIFFNESS * joint_position - joint_velocity);
  joint_position += PERIOD_US * 1e-6f * joint_velocity;
}
