# Writes one digest of the SOURCES to OUTPUT. Their paths and their order do not count.
foreach(source IN LISTS SOURCES)
  file(SHA256 "${source}" digest)
  list(APPEND digests ${digest})
endforeach()
list(SORT digests)
string(SHA256 identity "${digests}")
file(WRITE "${OUTPUT}" "${identity}")
