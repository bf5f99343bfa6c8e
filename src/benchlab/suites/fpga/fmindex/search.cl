/* Count and locate on an FM-index; index.py describes its arrays.
 *
 * Each work-item strides over the patterns, so the same kernels run as one task or as an NDRange.
 */

typedef struct {
    __global const uchar *bwt;
    __global const int *ranks;
    int block_bits;
    int symbols;
    int whole_row;
} Index;

/* How often a code occurs in the transform before a row. */
static int rank(const Index *index, uchar code, int row)
{
    int block = row >> index->block_bits;
    int total = index->ranks[(size_t)block * index->symbols + code];
    for (int at = block << index->block_bits; at < row; at++)
        total += index->bwt[at] == code;
    return total - (code == 0 && row > index->whole_row);
}

__kernel void count(__global const uchar *codes, __global const int *starts, __global const uchar *bwt,
                    __global const int *ranks, int block_bits, int symbols, int rows, int whole_row,
                    __global const uchar *patterns, int length, int total,
                    __global int *first, __global int *counts)
{
    const Index index = {bwt, ranks, block_bits, symbols, whole_row};
    for (size_t which = get_global_id(0); which < total; which += get_global_size(0)) {
        int low = 0, high = rows;
        for (int at = length - 1; at >= 0 && low < high; at--) {
            uchar code = codes[patterns[which * length + at]];
            low = starts[code] + rank(&index, code, low);
            high = starts[code] + rank(&index, code, high);
        }
        first[which] = low;
        counts[which] = high - low;
    }
}

__kernel void locate(__global const int *suffixes, __global const int *first, __global const int *counts,
                     __global const int *offsets, int total, __global int *restrict positions)
{
    for (size_t which = get_global_id(0); which < total; which += get_global_size(0))
        for (int match = 0; match < counts[which]; match++)
            positions[offsets[which] + match] = suffixes[first[which] + match];
}
