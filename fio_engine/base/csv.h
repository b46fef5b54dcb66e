/* Rows and numbers as spreadsheets save them. A cell does not span lines. */
#ifndef BASE_CSV_H
#define BASE_CSV_H

#include "base/text.h"

#define CSV_DELIMITERS ",;\t"

/*
 * Cut a line into trimmed, unquoted cells, in place. Returns how many there are,
 * of which `room` are stored, or -1 for a quote that is out of place or left open.
 * Empty cells beyond `room` are not counted.
 */
int csv_split(char *line, char delimiter, char **cells, int room);

/*
 * A finite number. A point is the decimal mark, and so is a comma where commas are not the
 * delimiter. One that may as well have a thousands separator is refused: 1,500 anywhere, and 1.500
 * between semicolons. `cause` then says how to write it; for other text it is left empty.
 */
bool csv_number(const char *cell, char delimiter, double *value, struct cause *cause);

#endif
