" Highlighting for Doall.
if exists("b:current_syntax")
  finish
endif

syntax keyword doallInclude import
syntax keyword doallDeclaration type const let var inout
syntax keyword doallDeclaration fn nextgroup=doallFunction skipwhite
syntax keyword doallRepeat do doall while for in by par
syntax keyword doallConditional if else
syntax keyword doallStatement return break continue
syntax keyword doallBoolean true false
syntax keyword doallConstant pi inf nan
syntax keyword doallType bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64
syntax match doallFunction "\h\w*" contained

" The name of a built-in is not reserved, so it stands out only where it is called.
syntax match doallCall "\<\h\w*\ze\s*(" contains=doallBuiltin transparent
syntax keyword doallBuiltin contained abs sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan
syntax keyword doallBuiltin contained asin acos atan sinh cosh tanh erf erfc floor ceil round trunc
syntax keyword doallBuiltin contained popcount clz copysign pow atan2 hypot random fma min max clamp
syntax keyword doallBuiltin contained isnan isinf sum prod mean any all count argmin argmax cumsum
syntax keyword doallBuiltin contained cumprod cummin cummax reduce scan dot sort argsort searchsorted
syntax keyword doallBuiltin contained size len iota reshape transpose reverse concat print assert

syntax match doallOperator "[-+*/%@&|^~!<>=?]"
syntax match doallNumber "\v<(0[xX][0-9a-fA-F_]+|\d[0-9_]*)>"
" In 0..n the point belongs to the range.
syntax match doallFloat "\v(<\d[0-9_]*\.\.@![0-9_]*|\.\d[0-9_]*)([eE][-+]?\d[0-9_]*)?"
syntax match doallFloat "\v<\d[0-9_]*[eE][-+]?\d[0-9_]*"
syntax match doallOperator "\.\."
syntax match doallEscape +\\["\\nt]+ contained
syntax region doallString start=+"+ skip=+\\.+ end=+"+ oneline contains=doallEscape
syntax keyword doallTodo TODO FIXME contained
syntax match doallComment "#.*" contains=doallTodo,@Spell

highlight default link doallInclude Include
highlight default link doallRepeat Repeat
highlight default link doallConditional Conditional
highlight default link doallStatement Statement
highlight default link doallBoolean Boolean
highlight default link doallConstant Constant
highlight default link doallType Type
highlight default link doallFunction Function
highlight default link doallOperator Operator
highlight default link doallNumber Number
highlight default link doallFloat Float
highlight default link doallString String
highlight default link doallTodo Todo
highlight default link doallComment Comment
highlight default link doallDeclaration Keyword
highlight default link doallBuiltin Function
highlight default link doallEscape SpecialChar

let b:current_syntax = "doall"
