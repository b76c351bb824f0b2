autocmd BufNewFile,BufRead *.doall setfiletype doall
