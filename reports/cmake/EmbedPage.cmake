# cmake -DPAGE=FOLDER -DOUTPUT=FILE -P EmbedPage.cmake
# Writes the C++ source that src/page.h declares. The JavaScript modules become one script, so their
# top-level names must differ.
cmake_minimum_required(VERSION 4.4)

# Appends a module to `script`, after those that it imports.
function(embed name)
  list(APPEND embedded ${name})
  file(READ ${PAGE}/${name} text)
  string(REGEX MATCHALL "\nimport [^;]*from \"\\./[^\"]+" imports "${text}")
  list(TRANSFORM imports REPLACE ".*/" "")
  foreach(import IN LISTS imports)
    if(NOT import IN_LIST embedded)
      embed(${import})
    endif()
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
  return(PROPAGATE embedded script)
endfunction()
embed(main.js)

# A later sheet overrides an earlier one.
file(GLOB sheets RELATIVE ${PAGE} ${PAGE}/*.css)
list(PREPEND sheets base.css overview.css results.css)
list(REMOVE_DUPLICATES sheets)
foreach(name IN LISTS sheets)
  file(READ ${PAGE}/${name} text)
  string(APPEND style "${text}")
endforeach()

file(READ ${PAGE}/page.html page)
string(REPLACE "/*STYLE*/" "${style}" page "${page}")
string(REPLACE "/*SCRIPT*/" "${script}" page "${page}")
string(REPLACE "/*DATA*/" ")page\";\nconst std::string_view kPageAfterData = R\"page(" page "${page}")
file(WRITE ${OUTPUT} "#include \"page.h\"
namespace kernelgate {
const std::string_view kPageBeforeData = R\"page(${page})page\";
}
")
