/* Prints the first code that libpfm4 gives each event, or "none". */
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

int main(int count, char **names)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return 1;
    for (int index = 1; index < count; index++) {
        uint64_t codes[8] = {0};
        pfm_pmu_encode_arg_t encoding = {.codes = codes, .count = 8, .size = sizeof encoding};
        if (pfm_get_os_event_encoding(names[index], PFM_PLM3, PFM_OS_NONE, &encoding) == PFM_SUCCESS)
            printf("%" PRIx64 "\n", codes[0]);
        else
            puts("none");
    }
    return 0;
}
