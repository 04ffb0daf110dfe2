qcoll-profile 1
version 0.1.0
cpu Intel(R) Xeon(R) Processor @ 2.00GHz (family 6 model 85)
isa scalar

job op=all-reduce ranks=2 workers=1 format=int8/pt in=codes place=numa
  elements=1024..16384 chunk=1024 active-workers=1 algorithm=two-shot store=stream
  elements=16385..262144 chunk=auto active-workers=auto algorithm=auto store=auto

end
