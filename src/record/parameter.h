/* Run-time parameters: numbers that the program declares and `ztrace control` changes. */
#ifndef ZTRACE__PARAMETER_H
#define ZTRACE__PARAMETER_H

#include "record/stream.h"

/* Returns its id, or 0. */
ZTRACE__SMALL uint32_t ztrace__find_parameter(ztrace__text name) {
    uint32_t id = ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count);
    name = ztrace__cut(name, sizeof ztrace__lasting.parameters[0].name - 1);
    while (id && !ztrace__same_word(name, ztrace__string(ztrace__lasting.parameters[id - 1].name)))
        id--;
    return id;
}

ZTRACE__SMALL void ztrace__announce_parameter(ztrace__session *session, uint32_t id) {
    uint64_t value = (uint64_t)(int64_t)ZTRACE__LOAD(&ztrace__lasting.parameters[id - 1].value);
    ztrace__announce(session,
                     ZTRACE__CODE(ZTRACE__PARAMETER, ztrace__lasting.parameters[id - 1].site, 1),
                     &value);
}

/* Returns 0 if the value is out of its bounds. */
ZTRACE__SMALL int ztrace__set_parameter(ztrace__session *session, uint32_t id, int64_t value) {
    if (value < ztrace__lasting.parameters[id - 1].least ||
        value > ztrace__lasting.parameters[id - 1].most)
        return 0;
    ZTRACE__STORE(&ztrace__lasting.parameters[id - 1].value, (int32_t)value);
    if (session)
        ztrace__announce_parameter(session, id);
    return 1;
}

#endif
