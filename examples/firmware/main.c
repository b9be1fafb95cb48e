/* A one-joint robot on the reno_ros serial link. */
#include "board.h"
#include "reno_link.h"

/* With no live command the joint is damped. Choose what is safe for your robot. */
#define SAFE_DAMPING 2.0f

int main(void) {
  static reno_link link = {.motors = 1};
  for (;;) {
    uint32_t now = board_wait_for_tick();
    for (int byte; (byte = board_read()) >= 0;) reno_receive(&link, (uint8_t)byte, now);

    float position, velocity;
    board_sense(&position, &velocity);
    const float *command = reno_command(&link, now);
    float effort = command ? command[0] : -SAFE_DAMPING * velocity;
    board_drive(effort);

    /* Reporting the effort that acts until the next sample gives the identifier its true input. */
    float values[] = {position, velocity, effort};
    uint8_t frame[RENO_MAX_FRAME];
    board_write(frame, reno_state(&link, now, values, 3, frame));
  }
}
