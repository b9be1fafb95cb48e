/* What main.c needs of a board. Write these five functions for yours. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Wait for the next sample time, and return it in microseconds. It may wrap around. */
uint32_t board_wait_for_tick(void);

/* Return the next received byte, or -1 if there is none. */
int board_read(void);

void board_write(const uint8_t *bytes, size_t length);
void board_sense(float *position, float *velocity);
void board_drive(float effort);

#endif
