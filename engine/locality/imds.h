/* Finds the client's cloud and region through the instance metadata services. */
#ifndef BB_IMDS_H
#define BB_IMDS_H

#include "base/buffer.h"

enum { BB_REGION_SIZE = 65 };

typedef enum { BB_IMDS_INSTANCE, BB_IMDS_TASK } bb_imds_address;

/* Adds a service's base URL, without a final slash. False if BENCHBOX_IMDS_ENDPOINT is set but is no base URL. */
bool bb_imds_base_url(bb_imds_address address, bb_buffer *url);

/* Gives "aws", "gcp" or "azure" and fills `region` in, or gives NULL. */
const char *bb_imds_discover(char region[static BB_REGION_SIZE]);

#endif
