/** Of a larger image only one byte more is read, which is enough to refuse it. */
export const MAX_IMAGE_BYTES = 20 * 1024 * 1024;
